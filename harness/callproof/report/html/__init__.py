"""Reports as one HTML file that needs nothing else."""

from callproof.report.html.comparison import write_difference_html
from callproof.report.html.results import write_html

__all__ = ["write_difference_html", "write_html"]
