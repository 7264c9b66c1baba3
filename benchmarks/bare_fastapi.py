"""The least that a FastAPI service can do with a forecast request: read it and return 12 rows."""

from fastapi import FastAPI

app = FastAPI()


@app.post("/forecast")
async def forecast(body: dict):
    return {"values": body["series"]["values"][-12:]}
