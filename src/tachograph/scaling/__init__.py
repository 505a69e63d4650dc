"""How time grows with size: a * n^b + c."""
