"""Tables and figures -> HTML, Markdown, LaTeX and CSV."""
