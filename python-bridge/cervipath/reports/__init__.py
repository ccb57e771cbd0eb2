"""Results on disk: tables, GeoJSON and HTML."""
