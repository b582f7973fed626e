governance:
  require: [owner, purpose]
  redact: ["kafka:clinical.*"]
  destinations: ["kafka:obs.*"]
  maxTapsPerChannel: 1
  overdueReviews: error
