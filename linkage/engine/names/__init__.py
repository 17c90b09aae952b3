"""Matches names of people, organisations and places, addresses and dates, within and across scripts."""
