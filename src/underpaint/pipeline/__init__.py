"""The one path from secrets to a file and back: serialize, encrypt, embed, encode, verify."""
