# What "sakia check routes" requires of every tap.
governance:
  require: [owner, purpose, legalBasis]
  redact: ["*"]
