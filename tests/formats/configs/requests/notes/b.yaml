size: 1.50
sides: [x, y]
