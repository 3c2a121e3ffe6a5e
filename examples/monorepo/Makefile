test:
	python3 -B -m doctest services/api/prices.py
