checks: [leak-gate]
