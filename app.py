"""The entry point of a Hugging Face Space; `toklab app` does the same with options."""

from toklab.app import launch

if __name__ == "__main__":
    launch()
