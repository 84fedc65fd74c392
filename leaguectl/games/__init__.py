"""Built-in games, adapters for other libraries, worker processes and game trees."""

from leaguectl.usercode.watchdog import watch_calls_from

watch_calls_from(__path__[0])
