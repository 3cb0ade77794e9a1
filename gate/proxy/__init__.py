"""A loopback forward proxy, through which the gate sees the calls that a team's code makes to models."""
