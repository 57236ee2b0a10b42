# The rules that the clients' tests are held to, and the findings that are their own defects.
rules: all
