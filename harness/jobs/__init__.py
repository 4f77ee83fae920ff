"""From a plan to finished work: what is missing, how it is packed into jobs, and what a job does."""
