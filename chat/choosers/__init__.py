"""How `default` and `paper` score their candidates and pick one."""
