# The data that the tap removes from its copies. To see the effect, run:
#   sakia redact --policy routes/redaction.yaml --explain inbox/order.json
profile: pii
remove: [loyaltyTier]
