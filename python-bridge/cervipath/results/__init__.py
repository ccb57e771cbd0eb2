"""A slide's stored result: its record, objects, pictures and receipt."""
