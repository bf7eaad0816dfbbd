"""GaitSTAR: a signature of body and gait for each walk."""
