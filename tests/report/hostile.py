NAME = "</script><img src=x onerror=alert(1)>|[a](b)*c*`d`$e_"
"""A valid name for a volume, which is markup in HTML, Markdown, a template and a plot's label."""
