"""Which of a user's images must share a split: copies, variants, frames and near-duplicates."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from handnet.data.ingest.verify import VerifiedImage
from handnet.data.splits.copies import thumbnails_of
from handnet.data.splits.holdout import in_time, series_of
from handnet.data.splits.naming import original_of, plain_name
from handnet.data.splits.similarity import Thumbnails

NEXT_FRAME = 0.6  # how far apart two images may look, if their numbers follow each other

Groups = dict[str, list[int]]  # places in the pool, under a key that later members do not change


@dataclass
class Grouping:
    pool: list[VerifiedImage]

    @cached_property
    def thumbnails(self) -> Thumbnails:
        return thumbnails_of(self.pool)

    @cached_property
    def originals(self) -> list[str]:
        """For each image, its original's pixels or name."""
        pixels_by_name = {plain_name(each.sample.name): each.pixels.digest for each in self.pool}
        names = [original_of(each.sample.name) for each in self.pool]
        plain = {
            each.pixels.digest for each, name in zip(self.pool, names, strict=True) if not name
        }
        return [
            pixels_by_name.get(name, name)
            if name and each.pixels.digest not in plain
            else each.pixels.digest
            for each, name in zip(self.pool, names, strict=True)
        ]

    @cached_property
    def in_name_order(self) -> list[int]:
        return sorted(range(len(self.pool)), key=lambda n: in_time(self.pool[n].sample.name))

    @cached_property
    def successive_frames(self) -> np.ndarray:
        """(P, 2) places of images that follow each other by name, and look alike."""
        pairs = self._in_one_series(
            np.column_stack([self.in_name_order[:-1], self.in_name_order[1:]])
        )
        return pairs[self.thumbnails.compare(self.thumbnails, pairs)[0] <= NEXT_FRAME]

    def groups(self) -> Groups:
        """A fixed camera can make all its clips alike. Then each series is a group of its own."""
        near = self.thumbnails.near_duplicates()
        groups = self._connected(near)
        if 2 * max(map(len, groups.values())) > len(self.pool):
            apart = self._connected(self._in_one_series(near))
            is_by_clip = 2 * sum(len(g) for g in apart.values() if len(g) > 2) > len(self.pool)
            return apart if is_by_clip else groups
        return groups

    def _in_one_series(self, pairs: np.ndarray) -> np.ndarray:
        series = np.unique([series_of(each.sample) for each in self.pool], return_inverse=True)[1]
        pairs = pairs.astype(int)
        first, second = series[pairs.T]
        return pairs[first == second]

    def _connected(self, near: np.ndarray) -> Groups:
        firsts: dict[str, int] = {}
        named = [
            (firsts.setdefault(key, place), place)
            for place, each in enumerate(self.pool)
            for key in filter(None, (each.pixels.digest, self.originals[place], each.sample.video))
        ]
        ends = np.vstack([named, near, self.successive_frames]).T
        graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(self.pool),) * 2)
        labels, members = connected_components(graph, directed=False)[1], defaultdict(list)
        for place in self.in_name_order:
            members[labels[place]].append(place)
        return {self._key(group): group for group in members.values()}

    def _key(self, group: list[int]) -> str:
        """The video's name, else that of the largest image that comes first."""
        samples = {place: self.pool[place].sample for place in group}
        videos = [sample.video for sample in samples.values() if sample.video]
        largest = max(group, key=lambda place: samples[place].width * samples[place].height)
        return min(videos, default=self.originals[largest])
