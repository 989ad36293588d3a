"""The `huiying` command. It holds no logic of its own."""
