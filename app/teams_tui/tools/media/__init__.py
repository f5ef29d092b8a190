"""Images, PDFs and web pages, in a form that any model takes. Their libraries are loaded only in a process apart."""
