"""QuEst++ (Specia, Paetzold and Scarton, 2015): features, their resources, and learners."""
