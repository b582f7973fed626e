- from:
	uri: direct:in
