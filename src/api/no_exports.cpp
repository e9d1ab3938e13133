// Clients link libraries of which they call nothing, and a library needs a source file.
