"""What fills a graph's memory from outside: conversations through a chat model, and documents."""
