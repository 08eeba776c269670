from stats import mean

assert mean([1, 2]) == 1.5
