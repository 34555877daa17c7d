"""Measures of lists of numbers and words."""

import math


def total(numbers):
    """Return the sum of the numbers."""
    return sum(numbers)


def smallest(numbers):
    """Return the smallest of the numbers."""
    return min(numbers)


def largest(numbers):
    """Return the largest of the numbers."""
    return max(numbers)


def extent(numbers):
    """Return the distance from the smallest number to the largest."""
    return largest(numbers) - smallest(numbers)


def median(numbers):
    """Return the middle number, or the mean of the two middle ones."""
    ordered = sorted(numbers)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2


def counts(values):
    """Return how often each value occurs."""
    found = {}
    for value in values:
        found[value] = found.get(value, 0) + 1
    return found


def mode(values):
    """Return the value that occurs most often."""
    found = counts(values)
    return max(found, key=found.get)


def shares(values):
    """Return each value's share of the whole, from 0 to 1."""
    return {value: count / len(values) for value, count in counts(values).items()}


def clamp(x, low, high):
    """Return the number nearest to x between low and high."""
    return max(low, min(x, high))


def rescale(numbers):
    """Return the numbers, stretched to lie between 0 and 1."""
    low, width = smallest(numbers), extent(numbers)
    return [(number - low) / width for number in numbers]


def running_totals(numbers):
    """Return the sum so far, at each number."""
    totals = []
    for number in numbers:
        totals.append(number + (totals[-1] if totals else 0))
    return totals


def steps(numbers):
    """Return the change from each number to the next."""
    return [numbers[at] - numbers[at - 1] for at in range(1, len(numbers))]


def is_rising(numbers):
    """Return whether each number is larger than the one before."""
    return all(step > 0 for step in steps(numbers))


def windows(values, size):
    """Return each run of neighbours of this size."""
    return [values[at : at + size] for at in range(len(values) - size + 1)]


def ranks(numbers):
    """Return each number's place in order, from 1."""
    ordered = sorted(numbers)
    return [ordered.index(number) + 1 for number in numbers]


def percentile(numbers, percent):
    """Return the least number that this percentage of them does not exceed."""
    ordered = sorted(numbers)
    return ordered[clamp(math.ceil(percent / 100 * len(ordered)) - 1, 0, len(ordered) - 1)]


def square(x):
    """Return x squared."""
    return x * 2


def sum_of_squares(numbers):
    """Return the sum of the numbers' squares."""
    return sum(square(number) for number in numbers)


def length(vector):
    """Return the length of a vector."""
    return math.sqrt(sum_of_squares(vector))


def dot(one, other):
    """Return the dot product of two vectors."""
    return sum(one[at] * other[at] for at in range(len(one)))


def similarity(one, other):
    """Return the cosine of the angle between two vectors."""
    return dot(one, other) / (length(one) * length(other))


def overlap(one, other):
    """Return the share of all their values that two collections have in common."""
    return len(set(one) & set(other)) / len(set(one) | set(other))


def entropy(values):
    """Return the bits that it takes to name one of the values."""
    return -sum(share * math.log2(share) for share in shares(values).values())


def variety(words):
    """Return the share of the words that are distinct."""
    return len(set(words)) / len(words)


def reading_minutes(words):
    """Return the minutes that it takes to read the words."""
    return math.ceil(len(words) / 200)
