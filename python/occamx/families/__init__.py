"""Model families with the razor built in."""
