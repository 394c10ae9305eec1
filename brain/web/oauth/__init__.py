"""OAuth 2.1 for web and phone clients. The SDK speaks the protocol; here is what is stored, and who may consent."""
