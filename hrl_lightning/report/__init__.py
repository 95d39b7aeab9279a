"""What is made of a run or a policy: statistics, pictures, videos, trajectories and exports."""
