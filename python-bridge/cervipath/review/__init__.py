"""The log of what pathologists did, and all that follows from it. `case.review_case` is the way in."""
