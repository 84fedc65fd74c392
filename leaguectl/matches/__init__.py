"""Playing games between two players without learning, and summing them up."""
