name: curve
task: curve
plugins: [my_task.py]
grid:
  degree: [1, 3, 5]
  clip: [1, 10]
