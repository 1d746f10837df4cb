"""Evidence search: the weighted share of a question's aspects that selected passages support."""
