"""The page of `fantomes play` and its server. The rules stay here; the page only draws what it is sent."""
