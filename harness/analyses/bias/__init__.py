"""Does a judge prefer some responses more than people do?"""
