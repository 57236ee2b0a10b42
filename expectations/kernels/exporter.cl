// The function that importer.cl lacks.

int square(int value) { return value * value; }
