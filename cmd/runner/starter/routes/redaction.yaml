# What the tap takes out of its copies. See it at work:
#   sakia redact --policy routes/redaction.yaml --explain inbox/order.json
profile: pii
remove: [loyaltyTier]
