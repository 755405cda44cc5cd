AllCops:
  NewCops: enable
  SuggestExtensions: false
