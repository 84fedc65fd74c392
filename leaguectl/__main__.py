"""The process's entry point. It imports almost nothing before Ctrl-C is taken care of."""

import signal
import sys


def run() -> None:
    interrupts = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)  # So that unfinished files are removed.
    try:
        from leaguectl.cli.main import main
        from leaguectl.usercode.watchdog import explain_crashes

        explain_crashes()
        main()
    except BaseException:
        if not interrupts:  # An import that is interrupted may raise anything.
            raise
        sys.exit(130)


if __name__ == "__main__":
    run()
