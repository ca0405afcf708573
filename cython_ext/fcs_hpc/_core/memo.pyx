"""Errors by 64-bit key, in a fixed amount of memory. A full bucket forgets its oldest entry."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memmove

cdef enum:
    WAYS = 4


cdef inline Entry* bucket_of(Memo memo, uint64_t key) noexcept nogil:
    return memo.entries + ((key >> 32) * memo.buckets >> 32) * WAYS


cdef class Memo:
    def __cinit__(self, uint64_t capacity):
        self.buckets = (capacity + WAYS - 1) // WAYS
        self.entries = <Entry*>calloc(self.buckets * WAYS + 1, sizeof(Entry))
        if not self.entries:
            raise MemoryError

    def __dealloc__(self):
        free(self.entries)

    cdef bint find(self, uint64_t key, double* error) noexcept nogil:
        cdef Entry* bucket = bucket_of(self, key)
        cdef int way
        for way in range(WAYS if self.buckets else 0):
            if bucket[way].key == key:
                error[0] = bucket[way].error
                return True
        return False

    cdef void keep(self, uint64_t key, double error) noexcept nogil:
        cdef Entry* bucket = bucket_of(self, key)
        if self.buckets:
            memmove(bucket + 1, bucket, (WAYS - 1) * sizeof(Entry))
            bucket[0] = Entry(key, error)

    def recall(self, uint64_t key):
        cdef double error
        return error if self.find(key, &error) else None

    def remember(self, uint64_t key, double error):
        self.keep(key, error)
