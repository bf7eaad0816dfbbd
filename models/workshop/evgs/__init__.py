"""ChildGait-Video: the Edinburgh Visual Gait Score, item by item, as typical or atypical."""
