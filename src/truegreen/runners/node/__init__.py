"""JavaScript and TypeScript: Jest, Vitest, Mocha, Bun and node:test."""
