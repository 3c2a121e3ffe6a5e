fixtures: ../fixtures
