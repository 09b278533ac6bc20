# Merge this into Argo CD's ConfigMap argocd-cm. Only this key takes a wildcard, so add to it if it is there.
data:
  resource.customizations: |
    "outrigger.dev/*":
      health.lua: |
        if obj.spec ~= nil and obj.spec.suspend then
          return { status = "Suspended", message = "spec.suspend is set." }
        end
        local status = obj.status or {}
        local conditions = {}
        for _, condition in ipairs(status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local ready = conditions.Ready
        if ready == nil or status.observedGeneration ~= obj.metadata.generation then
          return { status = "Progressing", message = "Outrigger has not seen this version yet." }
        end

        -- These may fix themselves, so they are not Stalled. But something is wrong now.
        local failing = { RpoBreached = true, DrillFailed = true, Forbidden = true, ReconcileFailed = true }
        local held = { AwaitingApproval = true, Paused = true, OutsideWindow = true }
        local health = "Progressing"
        if ready.status == "True" then
          health = "Healthy"
        elseif conditions.Stalled ~= nil or failing[ready.reason] then
          health = "Degraded"
        elseif status.plan ~= nil and held[status.plan.state] then
          health = "Suspended"
        end
        return { status = health, message = ready.message }
