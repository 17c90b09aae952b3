def test_merge_rules_are_validated_stored_and_applied(api):
    assert api.put("/merge-rules", columns={"nothing": "sum"}).status_code == 400
    assert api.put("/merge-rules", columns={"postcode": ["sum", "longest"]}).status_code == 422
    assert api.put("/merge-rules", columns={"first_name": "sum"}).status_code == 200
    assert api.get("/merge-rules").json()["columns"] == {"first_name": ["sum"]}
    assert {entity["merged"]["first_name"] for entity in api.get("/entities").json()["items"]} == {None}
