# As Grafana Cloud does, it takes samples that come late.
storage:
  tsdb:
    out_of_order_time_window: 2h
