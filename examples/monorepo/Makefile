test:
	python3 -B -m doctest services/api/prices.py

hooks:
	git config core.hooksPath .githooks
