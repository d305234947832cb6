"""Where a thing is between sightings, from what it has done before."""
