/**
 * How many instances one queue's function may have, which caps the load on the clusters. Reserved concurrency would too,
 * but cannot be had in a new account. It grows with the fleet, so that slow clusters cannot take every place.
 */
export const concurrencyFor = (clusters: number): number => Math.min(Math.max(10, clusters), 200);
