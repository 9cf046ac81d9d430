"""Times specialist libraries on the scoreboard's jobs, by the method of peers.py."""
